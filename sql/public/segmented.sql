-- The trigger function on a table that `sqlir load --segmenter` made. Its arguments are a column and that of its words.
create or replace function sqlir.refuse_stale_words() returns trigger
language plpgsql as $$
begin
  raise exception '% was written without %, so searches would miss the change: set both, with the words from '
                  'sqlir.segmenters.segment() in Python (add a space if they are the same as before)',
    tg_argv[0], tg_argv[1] using errcode = 'check_violation';
end
$$;
