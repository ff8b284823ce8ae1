"""The ledger's tables. Money is in whole nanodollars, so that a sum does not depend on the order of its terms."""

from sqlalchemy import BigInteger, Boolean, Column, Double, MetaData, String, Table, Text

NANO = 1_000_000_000
METADATA = MetaData()

# A request is kept only as its hash: the run can build it again, and prompts dwarf everything else.
CALLS = Table(
    "autoprompt_calls",
    METADATA,
    Column("run", String, primary_key=True),
    Column("key", String, primary_key=True),
    Column("role", String, nullable=False),
    Column("model", String, nullable=False),
    Column("prompt_tokens", BigInteger, nullable=False),
    Column("cached_tokens", BigInteger, nullable=False),
    Column("completion_tokens", BigInteger, nullable=False),
    Column("nanodollars", BigInteger),
    Column("reused", Boolean, nullable=False),
    Column("reply", Text, nullable=False),
)

# A shared run's id. Format 1 also kept its decisions here.
RECORDS = Table(
    "autoprompt_records",
    METADATA,
    Column("run", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("value", Text, nullable=False),
)

# What counts against the limits, and the largest single call so far.
SPENT = Table(
    "autoprompt_spent",
    METADATA,
    Column("run", String, primary_key=True),
    Column("role", String, primary_key=True),
    Column("tokens", BigInteger, nullable=False),
    Column("nanodollars", BigInteger, nullable=False),
    Column("peak_tokens", BigInteger, nullable=False),
    Column("peak_nanodollars", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# The maximum of each call in flight. One that has expired was lost: its process died or gave up on it.
HOLDS = Table(
    "autoprompt_holds",
    METADATA,
    Column("run", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("role", String, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("nanodollars", BigInteger, nullable=False),
    Column("expires", Double, nullable=False),
    sqlite_with_rowid=False,
)
