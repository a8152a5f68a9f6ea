"""The bot's answers that conversation curation found wrong, as edits that are still to be made."""

from __future__ import annotations

from functools import partial

from nightfold.api.discord.access import Access
from nightfold.api.discord.sending import Post
from nightfold.consolidation.chat.given import CORRECTED, POSTED, given_answers, unedited
from nightfold.memory.store import Store


def unposted(store: Store, access: Access) -> list[Post]:
    """A correction quotes the vault, so it goes only where an answer still could."""
    if not store.settings.discord_corrections or not (ids := unedited(store)):
        return []
    texts, posted = (store.state.some_learned(topic, ids) for topic in (CORRECTED, POSTED))
    return [
        Post(
            f"correction:{message_id}",
            int(given.channel),
            texts[message_id],
            None,
            partial(store.state.learn, POSTED, message_id, None),
            replaces=tuple(posted[message_id]),
        )
        for message_id, given in given_answers(store, sorted(texts.keys() & posted.keys())).items()
        if access.allows(given.user, given.place)
    ]
