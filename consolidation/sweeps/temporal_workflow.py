"""The workflow of one chunk. A sweep of any length thus stays far under Temporal's limit on a history."""

from __future__ import annotations

import asyncio
import logging
from datetime import timedelta
from functools import cache

from temporalio import workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig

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


@cache
def _runtime(log: logging.Logger | None) -> Runtime:
    """By default the native core logs to standard output, where a report may be going."""
    logs = LoggingConfig(LoggingConfig.default.filter, LogForwardingConfig(log)) if log else None
    return Runtime(telemetry=TelemetryConfig(logging=logs))


async def connect(address: str, namespace: str, log: logging.Logger | None = None) -> Client:
    try:
        connecting = Client.connect(address, namespace=namespace, runtime=_runtime(log))
        return await asyncio.wait_for(connecting, _CONNECT_SECONDS)
    except (RuntimeError, ValueError, TimeoutError) as error:
        raise Outage(f"no Temporal server answers at {address}") from error
