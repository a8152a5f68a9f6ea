"""A model's files, from a local folder or the Hugging Face cache."""

from __future__ import annotations

from pathlib import Path

from nightfold.memory.embedding.telemetry import refuse_telemetry
from nightfold.memory.errors import ModelUnavailable


def is_path(model: str) -> bool:
    """Whether it is written as no name on the hub can be."""
    return Path(model).is_absolute() or model.startswith(("~", "."))


def local_folder(model: str) -> Path | None:
    """None if `model` is a name on the hub."""
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    if is_path(model):
        raise ModelUnavailable(f"the model folder {model} does not exist")
    return None


def model_file(model: str, file: str) -> Path | None:
    """None if the model has no such file. The network is used only for what is not cached."""
    refuse_telemetry()
    if folder := local_folder(model):
        return folder / file if (folder / file).is_file() else None

    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(model, file)
        if cached is not None:  # A path, or the cache's record that the file does not exist.
            return Path(cached) if isinstance(cached, str) else None
        return Path(hf_hub_download(model, file))
    except Exception as error:  # The hub client's errors share no base class.
        if isinstance(error, errors.EntryNotFoundError) and not isinstance(error, errors.LocalEntryNotFoundError):
            return None
        # A mirror's 404 lacks the header by which the client tells a missing file from an outage.
        if isinstance(refusal := error.__cause__, errors.HfHubHTTPError) and refusal.response.status_code == 404:
            return None
        cause = str(error).strip().splitlines()[0]
        raise ModelUnavailable(f"the model {model} could not be fetched ({cause})") from error


def is_cached(model: str, file: str) -> bool:
    refuse_telemetry()
    from huggingface_hub import try_to_load_from_cache

    try:
        return isinstance(try_to_load_from_cache(model, file), str)
    except ValueError:  # A folder, or no valid name.
        return False
