"""The topics in state.db that search reads. A change to one must pass the gate."""

from nightfold.memory.search.asked import ASKED
from nightfold.memory.search.associations import CENTRE
from nightfold.memory.search.expansions import IDIOLECT
from nightfold.memory.search.pins import PINNED
from nightfold.memory.search.superseded import REPLACED
from nightfold.memory.search.tuning import TUNING

RANKING_TOPICS = (ASKED, CENTRE, IDIOLECT, PINNED, REPLACED, TUNING)
