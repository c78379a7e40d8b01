class InputError(Exception):
    """The user can fix this. The message names the cause and the place, and is shown as it is."""
