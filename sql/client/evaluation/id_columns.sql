-- The source's columns that the caller may read, and whether each just numbers the rows.
select attname::text, attidentity <> ''
from pg_attribute
where attrelid = $1::text::regclass and attnum > 0 and not attisdropped
  and has_column_privilege(attrelid, attnum, 'select')
order by attnum
