"""Unsigned integer fields at an offset, as native integers."""

from librt.strings import read_u16_be, read_u16_le, read_u32_be, read_u32_le
from mypy_extensions import i64


def be16(data: bytes, at: i64) -> i64:
    return int(read_u16_be(data, at))


def be32(data: bytes, at: i64) -> i64:
    return int(read_u32_be(data, at))


def be48(data: bytes, at: i64) -> i64:
    return be16(data, at) << 32 | be32(data, at + 2)


def le16(data: bytes, at: i64) -> i64:
    return int(read_u16_le(data, at))


def le32(data: bytes, at: i64) -> i64:
    return int(read_u32_le(data, at))


def le48(data: bytes, at: i64) -> i64:
    return le32(data, at) | le16(data, at + 4) << 32


def field16(data: bytes, at: i64, big_endian: bool) -> i64:
    return be16(data, at) if big_endian else le16(data, at)


def field32(data: bytes, at: i64, big_endian: bool) -> i64:
    return be32(data, at) if big_endian else le32(data, at)
