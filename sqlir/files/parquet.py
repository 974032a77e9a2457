"""Reads Parquet, a batch of rows at a time."""

import itertools
from collections.abc import Iterator
from typing import Any

from sqlir.errors import SqlirError
from sqlir.files.file import File
from sqlir.files.json_records import decode
from sqlir.files.names import column_names
from sqlir.files.records import Place, Reading, Record
from sqlir.files.values import as_json


def read_parquet(file: File, reading: Reading) -> Iterator[Record]:
    """Each row becomes what it would be in JSON, so that both formats give the same types."""
    try:
        import pyarrow.parquet  # type: ignore[import-untyped]
    except ImportError:
        raise SqlirError(f"{file.name} is Parquet, which needs an extra: pip install 'sqlir-pg[parquet]'") from None
    try:
        with file.open() as stream:
            table = pyarrow.parquet.ParquetFile(stream)
            names = column_names(tuple(table.schema_arrow.names))
            batches = (zip(*map(_values, batch.columns), strict=True) for batch in table.iter_batches(batch_size=1000))
            for number, row in enumerate(itertools.chain.from_iterable(batches), 1):
                place = Place(file.name, number, "row")
                yield Record(place, decode(place, as_json(dict(zip(names, row, strict=True))))[0], True)
    except (pyarrow.ArrowException, ValueError, KeyError, TypeError, OverflowError) as error:
        raise SqlirError(f"{file.name} cannot be read as Parquet ({error}): export it again") from None


def _values(column: Any) -> Any:
    # Widened at once, the narrow float 0.1 would become 0.10000000149.
    spelt, wide = _storable(column.type, "string"), _storable(column.type, "float64")
    return column.cast(spelt, safe=False).cast(wide).to_pylist(maps_as_pydicts="strict")


def _storable(kind: Any, for_float32: str) -> Any:
    """PostgreSQL keeps an instant to the microsecond, and not its zone. Python's own types hold no more."""
    import pyarrow

    if pyarrow.types.is_struct(kind):
        return pyarrow.struct(field.with_type(_storable(field.type, for_float32)) for field in kind)
    if pyarrow.types.is_map(kind):
        return pyarrow.map_(kind.key_type, _storable(kind.item_type, for_float32))
    if isinstance(kind, pyarrow.ListType | pyarrow.LargeListType | pyarrow.FixedSizeListType):
        return pyarrow.large_list(_storable(kind.value_type, for_float32))
    if pyarrow.types.is_timestamp(kind):
        return pyarrow.timestamp("us", kind.tz and "UTC")
    alias = {"float": for_float32, "time64[ns]": "time64[us]", "duration[ns]": "duration[us]"}.get(str(kind))
    return pyarrow.type_for_alias(alias) if alias else kind
