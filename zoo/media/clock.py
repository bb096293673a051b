"""Each decoded frame's number and time, from stamps that may be missing, out of order, or start again."""

from collections import deque
from typing import Any

UNSTAMPED, TICKS_ONLY = 0x80, ("avi", "asf")  # FFmpeg's flag for bare streams; containers that stamp in decoding order


class Clock:
    """Tell it of each packet as that is decoded, then ask it about each frame that came out."""

    def __init__(self, stream: Any) -> None:
        self.stream, form = stream, stream.container.format
        self.bare, self.ticks_only = bool(form.flags & UNSTAMPED), form.name in TICKS_ONLY
        self.reordered = False  # whether any packet is stamped to be shown later than it is decoded
        self.waiting = deque[float]()  # the stamps of the packets in the decoder
        self.doubtful = list[float]()  # of those that failed, or gave nothing since
        self.stalled = False
        self.packets = self.count = self.lost = 0
        self.origin: float | None = None
        self.time, self.interval = 0.0, 1 / float(stream.guessed_rate) if stream.guessed_rate else 0.0

    def sent(self, packet: Any, frames: int, failed: bool) -> None:
        """`frames` is how many came out of the decoder for it."""
        stamp = self.packets if self.bare else packet.dts if self.ticks_only or packet.pts is None else packet.pts
        self.packets += 1
        self.reordered |= packet.pts != packet.dts
        self.stalled = failed or (self.stalled and not frames)
        if stamp is not None and self.stalled:
            self.doubtful.append(stamp)
        if stamp is not None and not failed:
            self.waiting.append(stamp)
        while frames and len(self.waiting) > frames + self.stream.codec_context.reorder_depth:
            self.waiting.popleft()  # it held no picture

    def place(self, decoded: Any) -> tuple[int, float | None]:
        """The frame's number, counting those that were lost, and its time from the first."""
        stamp = self._stamp(decoded)
        missed = [] if stamp is None else [other for other in self.doubtful if other < stamp]
        self.doubtful = [other for other in self.doubtful if stamp is None or other > stamp]
        self.lost += len(missed)
        index = self.count + len(missed)
        self.count = index + 1
        if self.bare:  # FFmpeg would assume 25 a second; only the codec's own header knows
            rate = self.stream.codec_context.framerate
            return index, float(index / rate) if rate else None
        if stamp is None:
            self.time += self.interval * bool(index)
            return index, self.time if self.interval else None
        seconds = float(stamp * self.stream.time_base)
        if self.origin is None:
            self.origin = float(min([stamp, *missed]) * self.stream.time_base) - self.time
        elif seconds - self.origin <= self.time and decoded.key_frame:  # another recording was joined on
            self.origin = seconds - self.time - self.interval
        self.time = max(self.time, seconds - self.origin)
        return index, self.time

    def _stamp(self, decoded: Any) -> float | None:
        """Frames come out in the order of showing. Where stamps follow the packets instead, each takes the next."""
        following = self.waiting.popleft() if self.waiting else None
        by_packet = not self.reordered and self.stream.codec_context.reorder_depth
        return following if self.bare or self.ticks_only or by_packet else decoded.pts
