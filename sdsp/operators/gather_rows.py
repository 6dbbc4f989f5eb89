"""Compiled loops that copy scattered rows out of a large table and back."""

import numba
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic
from numpy import ndarray, uint64

from sdsp.operators.kernels import kernel

_AHEAD = 24  # rows. They are in main memory, which is quick only if asked for many at once


@intrinsic
def _prefetch(typing, address):  # type: ignore[no-untyped-def]
    def generate(context, builder, signature, arguments):  # type: ignore[no-untyped-def]
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep, data = number(0), number(3), number(1)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), read, keep, data])

    return numba.void(numba.intp), generate


@kernel
def _announce(table: ndarray, rows: ndarray, index: int) -> None:
    row = rows[min(index + _AHEAD, len(rows) - 1)]
    _prefetch(table.ctypes.data + row * table.strides[0])  # type: ignore[call-arg]


@kernel
def distinct(rows: ndarray, marks: ndarray, step: int, places: ndarray, found: ndarray) -> int:
    """Lists `rows` once each in `found`, with the steps each has missed, and says where they are.

    `marks` [table rows, 2] has the last step that used a row, and its place then.
    """
    count = 0
    for index in range(len(rows)):
        _announce(marks, rows, index)
        row = uint64(rows[index])
        if rows[index] < 0:  # a bag's empty slot
            places[index] = -1
            continue
        if marks[row, 0] != step:
            found[0, count], found[1, count] = row, step - 1 - marks[row, 0]
            marks[row, 0], marks[row, 1] = step, count
            count += 1
        places[index] = marks[row, 1]
    return count


@kernel
def take(table: ndarray, rows: ndarray, out: ndarray) -> None:
    for index in range(len(rows)):
        _announce(table, rows, index)
        row = uint64(rows[index])
        for k in range(out.shape[1]):
            out[index, k] = table[row, k]


@kernel
def put(table: ndarray, rows: ndarray, values: ndarray) -> None:
    for index in range(len(rows)):
        _announce(table, rows, index)
        row = uint64(rows[index])
        for k in range(values.shape[1]):
            table[row, k] = values[index, k]
