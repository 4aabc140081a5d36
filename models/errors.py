"""What can go wrong between pixels and cracks."""


class ModelInputError(Exception):
    """A bad image, data set, recipe or model. The message names the file and the fix."""


class BackendError(Exception):
    """A runtime can't be had, or has failed."""
