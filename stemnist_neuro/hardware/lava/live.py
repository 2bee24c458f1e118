"""Follow a sensor on Lava, from any program. The port is opened in the worker, by ``live_job``."""

import logging
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict
from typing import Any

import numpy as np

from stemnist_neuro.encoding import is_built_in, threshold_name
from stemnist_neuro.errors import require
from stemnist_neuro.events import EVENT_DTYPE, Array
from stemnist_neuro.hardware.lava.runner import check_available
from stemnist_neuro.hardware.lava.supervisor import STALL_TIMEOUT_S, Message, supervise
from stemnist_neuro.hardware.sensor.listener import Character, Listener, Reading
from stemnist_neuro.hardware.sensor.parser import Counts
from stemnist_neuro.hardware.sensor.port import SensorError
from stemnist_neuro.stored import json_as_array, json_from_array

logger = logging.getLogger(__name__)


def follow_on_lava(
    listener: Listener, port: str, backend: str, *, running: bool
) -> Generator[tuple[Reading, Array | None], None, None]:
    """Yield each reading, with the class scores if it holds a character."""
    check_available(backend)
    require(
        is_built_in(listener.threshold), "your own threshold rule cannot be sent to Lava's worker"
    )
    arguments = listener.run.weights | pack(
        run=listener.run.to_json(),
        settings=asdict(listener.settings),
        detection=asdict(listener.detection),
        threshold=threshold_name(listener.threshold),
        port=port,
        fused=backend == "lava-fused",
        running=running,
    )
    job, timeout_s = f"{__package__}.live_job:follow", STALL_TIMEOUT_S + listener.settings.timeout_s
    contiguous = {key: np.ascontiguousarray(array) for key, array in arguments.items()}
    with closing(supervise(job, contiguous, timeout_s)) as messages:
        for message in messages:
            facts = unpack(message)
            if "error" in facts:
                raise SensorError(facts["error"])
            if "warning" in facts:
                logger.warning("%s", facts["warning"])
            else:
                yield _to_reading(facts, message), message.get("scores")


def pack(**facts: Any) -> Message:
    """Plain values as part of a message, which holds only arrays."""
    return {"facts": json_as_array(facts)}


def unpack(message: Message) -> Any:
    """Remove and return what :func:`pack` put in."""
    return json_from_array(message.pop("facts"))


def to_message(reading: Reading) -> Message:
    facts = vars(reading) | {"counts": vars(reading.counts)}
    arrays = {"pressure": np.ascontiguousarray(facts.pop("pressure"))}
    if reading.character:
        facts["character"] = dict(vars(reading.character))
        arrays["events"] = facts["character"].pop("events").view(np.uint8)
    return arrays | pack(**facts)


def _to_reading(facts: Any, message: Message) -> Reading:
    facts["counts"] = Counts(**facts["counts"])
    if facts["character"]:
        facts["character"] = Character(message["events"].view(EVENT_DTYPE), **facts["character"])
    return Reading(message["pressure"], **facts)
