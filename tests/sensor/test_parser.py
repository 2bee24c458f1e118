import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stemnist_neuro.hardware.sensor.parser import FrameParser, to_bytes
from stemnist_neuro.hardware.sensor.settings import SensorSettings

MARKER, LENGTH = 0x0F, 257
seeds = st.integers(0, 2**32)


def noise(rng, count, size=(16, 16), marker_share=0.0, stuck=()):
    """Frames that all differ, so that a shifted or spliced one matches none of them."""
    frames = rng.integers(16, 256, (count, size[0] * size[1]), np.uint8)
    frames[rng.random(frames.shape) < marker_share] = MARKER
    frames[:, [taxel - 1 for taxel in stuck]] = MARKER
    return frames.reshape(count, *size)


def parse(stream, rng=None, **settings):
    """Feed the stream whole or, with ``rng``, split at random."""
    parser = FrameParser(SensorSettings(**settings))
    cuts = sorted(rng.integers(len(stream) + 1, size=len(stream) // 60)) if rng else []
    pieces = (stream[a:b] for a, b in zip([0, *cuts], [*cuts, len(stream)], strict=True))
    return [frame for piece in pieces for frame in parser.feed(piece)] + parser.finish(), parser


def places(got, frames):
    """Where each frame was sent. A misaligned one fails the test."""
    index_of = {frame.tobytes(): index for index, frame in enumerate(frames)}
    found = [index_of.get(frame.pressure.tobytes()) for frame in got]
    assert None not in found, "a frame that was never sent passed as good"
    assert found == sorted(set(found))
    return found


def slip(stream, at, size, rng, marker_share=1 / 256):
    """Insert ``size`` foreign bytes, or drop as many if it is negative."""
    if size < 0:
        return stream[:at] + stream[at - size :]
    foreign = rng.integers(16, 256, size, np.uint8)
    foreign[rng.random(size) < marker_share] = MARKER
    return stream[:at] + foreign.tobytes() + stream[at:]


def test_the_wire_form_is_the_marker_and_then_the_rows():
    frames = np.arange(8, dtype=np.uint8).reshape(2, 2, 2)
    assert to_bytes(frames, 0xAA) == bytes([0xAA, 0, 1, 2, 3, 0xAA, 4, 5, 6, 7])


@given(seeds, st.integers(1, 60), st.sampled_from([0, 0.004, 0.1]))
def test_a_sound_stream_comes_back_whole_however_it_is_split(seed, count, marker_share):
    rng = np.random.default_rng(seed)
    frames = noise(rng, count + 24 * bool(marker_share), marker_share=marker_share)
    got, parser = parse(to_bytes(frames), rng)
    assert np.array_equal([frame.pressure for frame in got], frames)
    assert [frame.number for frame in got] == list(range(len(frames)))
    assert vars(parser.counts) == {
        "frames": len(frames),
        "lost_frames": 0,
        "skipped_bytes": 0,
        "resyncs": 0,
    }


@pytest.mark.parametrize(("size", "marker"), [((3, 5), 0x0F), ((1, 39), 0x00), ((32, 32), 0x0A)])
def test_other_layouts(size, marker):
    frames = noise(np.random.default_rng(0), 30, size)
    got, _ = parse(to_bytes(frames, marker), array_size=size, marker=marker)
    assert np.array_equal([frame.pressure for frame in got], frames)


@given(seeds, st.integers(1, LENGTH - 1))
def test_joining_midway_is_not_a_loss(seed, skipped):
    rng = np.random.default_rng(seed)
    frames = noise(rng, 40)
    got, parser = parse(to_bytes(frames)[skipped:], rng)
    assert places(got, frames) == list(range(2, 40))
    assert parser.counts.lost_frames == 0


@given(seeds, st.integers(1, LENGTH - 2), st.integers(-120, 120).filter(bool))
def test_a_fault_costs_three_frames_and_is_counted(seed, column, size):
    rng = np.random.default_rng(seed)
    frames = noise(rng, 30)
    at = 10 * LENGTH + min(column, LENGTH + min(size, 0))
    stream = slip(to_bytes(frames), at, size, rng, marker_share=0)
    got, parser = parse(stream, rng)
    expected = [number for number in range(30) if number not in (9, 10, 11)]
    assert places(got, frames) == [frame.number for frame in got] == expected
    assert [frame.lost_before for frame in got if frame.lost_before] == [3]
    assert vars(parser.counts) == {
        "frames": 27,
        "lost_frames": 3,
        "skipped_bytes": 3 * LENGTH + size,
        "resyncs": 1,
    }


@given(seeds, st.sampled_from([0, 0.004, 0.02, 0.1]), st.sets(st.integers(1, 256), max_size=3))
def test_no_mix_of_faults_passes_a_misaligned_frame(seed, marker_share, stuck):
    rng = np.random.default_rng(seed)
    frames = noise(rng, 220, marker_share=marker_share, stuck=stuck)
    stream = to_bytes(frames)
    for number in sorted(rng.choice(range(30, 170, 5), 8, replace=False), reverse=True):
        # Half of the slips are of just the size that puts a stuck taxel in the marker's place.
        exact = rng.choice(sorted(stuck)) if stuck and rng.random() < 0.5 else None
        size = rng.choice([-1, 1]) * (exact or rng.integers(1, LENGTH))
        stream = slip(stream, number * LENGTH + rng.integers(LENGTH), int(size), rng)
    got, parser = parse(stream, rng, stuck_taxels=tuple(stuck))
    found = places(got, frames)
    assert found[:15] == list(range(15))
    assert found[-20:] == list(range(200, 220))
    assert abs(parser.counts.lost_frames - (220 - len(got))) <= 8
    assert parser.counts.skipped_bytes + len(got) * LENGTH == len(stream)
    whole, _ = parse(stream, stuck_taxels=tuple(stuck))
    assert places(whole, frames) == found


@pytest.mark.parametrize("stuck", [None, *range(1, 13)])
def test_every_single_slip_on_a_small_array_with_every_stuck_taxel(stuck):
    rng, length = np.random.default_rng(0), 13
    known = (stuck,) if stuck else ()
    frames = noise(rng, 45, (3, 4), stuck=known)
    for column in range(length):
        for size in (size for size in range(-length - 2, length + 3) if size % length):
            stream = slip(to_bytes(frames), 8 * length + column, size, rng, marker_share=0)
            got, _ = parse(stream, array_size=(3, 4), stuck_taxels=known)
            assert places(got, frames)[-25:] == list(range(20, 45))


@given(seeds, st.integers(1, 256), st.integers(0, LENGTH - 1), st.integers(22, 90))
def test_a_taxel_that_sticks_and_recovers_is_followed_through_a_slip(seed, taxel, column, when):
    rng = np.random.default_rng(seed)
    frames = noise(rng, 130)
    frames.reshape(130, -1)[20:80, taxel - 1] = MARKER
    assert places(parse(to_bytes(frames), rng)[0], frames) == list(range(130))
    got, _ = parse(slip(to_bytes(frames), when * LENGTH + column, -taxel, rng), rng)
    assert places(got, frames)[-20:] == list(range(110, 130))


@given(seeds, st.integers(1, 256), st.integers(0, LENGTH - 1))
def test_an_unknown_stuck_taxel_is_never_guessed_at(seed, taxel, skipped):
    rng = np.random.default_rng(seed)
    got, parser = parse(to_bytes(noise(rng, 60, stuck=[taxel]))[skipped:], rng)
    assert got == []
    assert sorted(parser.rivals) == sorted([(taxel,), (LENGTH - taxel,)])


@given(seeds, st.integers(1, 256), st.integers(0, LENGTH - 1))
def test_pauses_between_frames_show_which_column_is_the_marker(seed, taxel, skipped):
    frames, parser = noise(np.random.default_rng(seed), 40, stuck=[taxel]), FrameParser()
    pieces = [to_bytes(frame[None]) for frame in frames]
    pieces[0] = pieces[0][skipped:]
    got = [frame for piece in pieces for frame in parser.feed(piece, after_pause=True)]
    assert places(got, frames)[-30:] == list(range(8, 38))
    assert parser.stuck_taxels == (taxel,)


@pytest.mark.parametrize("piece", [62, 64, 100])
def test_pauses_that_a_usb_adapter_puts_anywhere_show_nothing(piece):
    stream, parser = to_bytes(noise(np.random.default_rng(0), 300, stuck=[64])), FrameParser()
    for first in range(0, len(stream), piece):
        assert parser.feed(stream[first : first + piece], after_pause=True) == []


@pytest.mark.parametrize(
    "stream",
    [np.random.default_rng(0).bytes(100_000), bytes([MARKER]) * 30_000, bytes(30_000), b""],
    ids=["random", "markers", "zeros", "empty"],
)
def test_bytes_that_are_not_frames_give_none_and_do_not_pile_up(stream):
    parser = FrameParser()
    assert parser.feed(stream) == []
    assert len(stream) - parser.counts.skipped_bytes <= 26 * LENGTH
    assert parser.finish() == []


def test_a_stream_cut_inside_a_frame_counts_the_rest_as_lost():
    frames = noise(np.random.default_rng(0), 20)
    got, parser = parse(to_bytes(frames)[:-50])
    assert places(got, frames) == list(range(18))
    assert parser.counts.lost_frames == 2
