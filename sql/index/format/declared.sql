-- What an application's metadata asked for, as against what was done by hand. Migrations take back only the former.
create table if not exists {{ store }}.declared (
  kind text check (kind in ('index', 'reader', 'model')),
  name text,
  primary key (kind, name)
);
