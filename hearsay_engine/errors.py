"""Every error that Hearsay raises on purpose. Each message names the cause and what to do."""


class HearsayError(Exception):
    """Base class. The command line prints these as one message, with no traceback."""


class ConfigError(HearsayError, ValueError):
    """A setting, a rule or an option is wrong."""


class AudioError(HearsayError):
    """A recording cannot be decoded, or is past a limit."""


class LimitError(AudioError):
    """An archive or a recording is past a limit, so no more of it is read."""


class ModelError(HearsayError):
    """A model or its weights are missing, damaged or do not fit together."""


class NotInstalledError(ModelError):
    """An optional model is absent. Its detector is `skipped`, not `error`."""


class InvalidResultError(HearsayError):
    """A detector broke its contract."""


class TrainingError(HearsayError):
    """Labelled audio cannot be read, or is not enough to train or evaluate on."""


class ServiceError(HearsayError):
    """The daemon, its store or a cluster cannot do what was asked."""


class StoreLostError(ServiceError):
    """The store's file is not the one that was opened, or can no longer be read."""


class WorkerLostError(HearsayError):
    """A scoring process crashed, hung or ran out of memory. Trying again may work."""


class TooLongError(HearsayError):
    """A job that was meant to be quick holds a long recording."""
