"""Loading Hugging Face models: the cache first, complete safetensors weights, no remote code."""

import json
import logging
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import torch
import transformers
from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.errors import HfHubHTTPError
from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig, PreTrainedModel
from transformers.utils import SAFE_WEIGHTS_INDEX_NAME, SAFE_WEIGHTS_NAME

from relmine.data.errors import RelmineError
from relmine.data.progress import SILENT, Progress

_ENVIRONMENT = {
    # The conversion posts the model's name to a service, then loads a pull request's weights.
    "DISABLE_SAFETENSORS_CONVERSION": "1",
    "USE_HUB_KERNELS": "0",
}
_MIN_VOCABULARY_SIZE = 10  # Without its files, a tokenizer gets little besides special tokens.

type ClassSelector = Callable[[PreTrainedConfig], Any]


class ModelFilesError(RelmineError):
    """A pretrained model's files are unavailable, incomplete or unreadable."""


@contextmanager
def isolate_transformers() -> Iterator[None]:
    """Disable telemetry, code downloads and library output, and restore the settings on exit."""
    with ExitStack() as stack:
        for name, value in _ENVIRONMENT.items():
            if name in os.environ:
                stack.callback(os.environ.update, {name: os.environ[name]})
            else:
                stack.callback(os.environ.pop, name, None)
            os.environ[name] = value
        # The library reads its environment variable only on import, which may be in the past.
        flag = "HF_HUB_DISABLE_TELEMETRY"
        stack.callback(setattr, constants, flag, getattr(constants, flag))
        setattr(constants, flag, True)
        if transformers.logging.is_progress_bar_enabled():
            stack.callback(transformers.logging.enable_progress_bar)
            transformers.logging.disable_progress_bar()
        for logger in map(logging.getLogger, ("transformers", "huggingface_hub")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        yield


def clear_code_references(config: PreTrainedConfig) -> PreTrainedConfig:
    """Reset the fields through which a config can name a Hub kernel or a pickled weight file."""
    config._attn_implementation = config._experts_implementation = None
    vars(config).pop("transformers_weights", None)
    return config


def load_pretrained(
    name: str,
    select_class: ClassSelector,
    dtype: torch.dtype,
    unused_prefixes: tuple[str, ...] = (),
    progress: Progress = SILENT,
) -> tuple[PreTrainedModel, Any]:
    """Load the model and tokenizer of a Hub name or a directory. Raises `ModelFilesError`.

    `select_class` returns the auto class for a config. Only weights whose names start with one of
    `unused_prefixes` may be absent from the checkpoint. `progress` gets a note before a download.
    """
    path = Path(name)
    if not path.is_dir() and (path.exists() or path.is_absolute() or name.startswith(".")):
        raise ModelFilesError("no directory has that path.")
    with isolate_transformers():
        with suppress(ModelFilesError, ValueError):  # A path is not a valid repository id.
            cached = None if path.is_dir() else try_to_load_from_cache(name, "config.json")
            if isinstance(cached, str):
                return _load_files(str(Path(cached).parent), select_class, dtype, unused_prefixes)
        if not path.is_dir() and _check_hub_connection(name):
            progress.note(_describe_download(name))
        return _load_files(name, select_class, dtype, unused_prefixes)


def _check_hub_connection(name: str) -> bool:
    """Return whether the Hub has `name`.

    This sends one request, since a download retries for half a minute on a machine that is offline.
    """
    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=10)
    except HfHubHTTPError, ValueError:
        return False  # The Hub is reachable, or `name` is invalid. `_load_files` says which.
    except Exception as error:  # The HTTP client's errors have no stable base class.
        message = f"{constants.ENDPOINT} is unreachable ({summarize_error(error)})."
        raise ModelFilesError(message) from error
    return True


def _describe_download(name: str) -> str:
    size = ""
    with suppress(Exception):  # A mirror may have no metadata, and the download can still work.
        size = f" ({_fetch_weights_size(name) / 1e6:,.0f} MB)"
    host = urlsplit(constants.ENDPOINT).hostname
    return f"Downloading {name}{size} from {host} to {constants.HF_HUB_CACHE}."


def _fetch_weights_size(name: str) -> int:
    """Return the bytes in the safetensors file of `name`, or in all of its shards."""
    with suppress(HfHubHTTPError):
        if size := get_hf_file_metadata(hf_hub_url(name, SAFE_WEIGHTS_NAME), timeout=10).size:
            return size
    index = json.loads(Path(hf_hub_download(name, SAFE_WEIGHTS_INDEX_NAME)).read_bytes())
    return int(index["metadata"]["total_size"])


def _load_files(
    source: str, select_class: ClassSelector, dtype: torch.dtype, unused_prefixes: tuple[str, ...]
) -> tuple[PreTrainedModel, Any]:
    try:
        config = clear_code_references(AutoConfig.from_pretrained(source, trust_remote_code=False))
        model_class = select_class(config)
        # The weights come last, so a cache entry that has them has the tokenizer's files too.
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        _check_vocabulary(tokenizer, config)
        model, report = model_class.from_pretrained(
            source,
            config=config,
            dtype=dtype,
            use_safetensors=True,
            trust_remote_code=False,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
        )
    except RelmineError, MemoryError:
        raise
    except Exception as error:  # The errors of the Hub client and the parsers share no base class.
        raise ModelFilesError(summarize_error(error)) from error
    _check_weights(model, report, unused_prefixes)
    return model, tokenizer


def _check_vocabulary(tokenizer: Any, config: PreTrainedConfig) -> None:
    token_count = len(tokenizer) - len(tokenizer.added_tokens_decoder)
    if token_count < _MIN_VOCABULARY_SIZE:
        raise ModelFilesError(
            "it has no tokenizer vocabulary (tokenizer.json, vocab.txt, vocab.json or a "
            "SentencePiece model)."
        )
    if token_count > getattr(config, "vocab_size", token_count):
        raise ModelFilesError(
            f"its tokenizer has {len(tokenizer):,} tokens, but its vocab_size is "
            f"{config.vocab_size:,}. The tokenizer belongs to another model."
        )


def _check_weights(
    model: PreTrainedModel, report: dict[str, Any], unused_prefixes: tuple[str, ...]
) -> None:
    """transformers initialises a missing or misshapen weight at random, and only logs it."""
    names = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
    if missing := sorted(name for name in names if not name.startswith(unused_prefixes)):
        unexpected = sorted(report["unexpected_keys"])
        raise ModelFilesError(
            f"{len(missing)} of the {len(model.state_dict())} weights of {type(model).__name__} "
            f"are missing from its checkpoint or have another shape, such as {missing[0]}."
            + (f" The checkpoint has other names, such as {unexpected[0]}." if unexpected else "")
        )


def get_max_positions(config: PreTrainedConfig) -> int:
    """Return the maximum input length. T5 and XLNet have relative positions and no limit."""
    positions = getattr(config, "max_position_embeddings", None) or -1
    return positions - 2 if positions > 0 else 512  # RoBERTa reserves two positions.


def summarize_error(error: Exception) -> str:
    """Return the first line of a library's error message, or else its type."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def describe_load_failure(role: str, name: str, option: str, error: ModelFilesError) -> str:
    """Return the cause and, unless `name` is a directory, how to pass a copy as `option`."""
    message = f"The {role} {name} could not be loaded: {error}\n"
    if not Path(name).is_dir():
        message += (
            "To work offline, run `hf download NAME --local-dir DIRECTORY` on a machine "
            f"that reaches huggingface.co, copy it here, and pass {option} DIRECTORY. "
        )
    return message
