create or replace function sqlir.visible_text(html text) returns text
language sql immutable parallel safe as $$
  select {{ runtime }}.visible_text(html)
$$;
