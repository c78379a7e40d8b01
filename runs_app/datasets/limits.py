"""What one import may hold. docs/cases.md states the same figures."""

MEGABYTE = 1024 * 1024

MAX_CASES = 1_000_000
MAX_CASE_BYTES = MEGABYTE
# A case is longer in its file than when stored: JSON can spend six characters on one.
MAX_RECORD_CHARACTERS = 8 * MAX_CASE_BYTES
# Of a dataset's name, an id, a tag, a column, a labelled metric and a model.
MAX_NAME_LENGTH = 200
MAX_COLUMNS = 500
MAX_TAGS = 50_000
MAX_MODELS = 1_000
MAX_LABELLED_METRICS = 200
MAX_SEED = 10**15
