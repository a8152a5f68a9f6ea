"""The workflow of one chunk. A sweep of any length thus stays far under Temporal's limit on a history."""

from __future__ import annotations

import asyncio
from datetime import timedelta

from temporalio import workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy

from nightfold.consolidation.sweeps.parcels import Outage

ACTIVITY = "nightfold.compute"
MOST_ATTEMPTS = 3  # Temporal's default is to retry for ever.
_LONGEST_ATTEMPT = timedelta(minutes=10)
_CONNECT_SECONDS = 5


@workflow.defn(name="nightfold.chunk", sandboxed=False)  # It only calls the activity, and needs no isolating.
class ChunkWorkflow:
    @workflow.run
    async def run(self, parcel: bytes, silence_seconds: float) -> bytes:
        """A worker that is silent for that long is taken for dead, and another gets the chunk."""
        reply: bytes = await workflow.execute_activity(
            ACTIVITY,
            parcel,
            result_type=bytes,
            start_to_close_timeout=_LONGEST_ATTEMPT,
            heartbeat_timeout=timedelta(seconds=silence_seconds),
            retry_policy=RetryPolicy(maximum_attempts=MOST_ATTEMPTS),
        )
        return reply


async def connect(address: str, namespace: str) -> Client:
    try:
        return await asyncio.wait_for(Client.connect(address, namespace=namespace), _CONNECT_SECONDS)
    except (RuntimeError, ValueError, TimeoutError) as error:
        raise Outage(f"no Temporal server answers at {address}") from error
