"""A memory of digests in fixed space."""

from array import array

from librt.vecs import vec
from mypy_extensions import i32, i64

from agent.dnp3.link import mix


class Memory:
    def __init__(self, slots: i64) -> None:
        """`slots` is a power of two, at most 2**19."""
        self.marks = vec[i32](array("i", bytes(4 * slots)))  # ten times as fast as from a list

    def recall(self, digest: i64) -> bool:
        """Whether the digest has been seen before. From now on it has, until another takes its slot."""
        digest = mix(digest, digest >> 20)
        slot = digest & (len(self.marks) - 1)
        mark = i32(digest >> 19 | 1 << 22)
        known = self.marks[slot] == mark
        self.marks[slot] = mark
        return known
