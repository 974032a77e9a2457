"""Reads Parquet, a batch of rows at a time."""

from collections.abc import Iterator

from sqlir.errors import SqlirError
from sqlir.files.file import File
from sqlir.files.json_records import decode
from sqlir.files.names import column_names
from sqlir.files.records import Place, Reading, Record
from sqlir.files.values import as_json

_BATCH_ROWS = 1000


def read_parquet(file: File, reading: Reading) -> Iterator[Record]:
    """Each row becomes what it would be in JSON, so that both formats give the same types."""
    try:
        import pyarrow.parquet  # type: ignore[import-untyped]
    except ImportError:
        raise SqlirError(f"{file.name} is Parquet, which needs an extra: pip install 'sqlir-pg[parquet]'") from None
    try:
        with file.open() as stream:
            table = pyarrow.parquet.ParquetFile(stream)
            # PostgreSQL keeps an instant to the microsecond, and not its zone.
            schema = pyarrow.schema(
                field.with_type(pyarrow.timestamp("us", field.type.tz and "UTC"))
                if pyarrow.types.is_timestamp(field.type)
                else field
                for field in table.schema_arrow
            )
            names = column_names(tuple(schema.names))
            batches = (
                batch.cast(schema, safe=False).rename_columns(names) for batch in table.iter_batches(_BATCH_ROWS)
            )
            rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="strict"))
            for number, row in enumerate(rows, 1):
                place = Place(file.name, number, "row")
                yield Record(place, decode(place, as_json(row))[0], True)
    except (pyarrow.ArrowException, ValueError, KeyError, TypeError, OverflowError) as error:
        raise SqlirError(f"{file.name} cannot be read as Parquet ({error}): export it again") from None
