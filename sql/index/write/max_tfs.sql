{% import "index/macros.sql" as m with context %}
-- Each document's highest tf. The postings have it in few entries, since most terms occur once.
create function {{ store }}.write_max_tfs(seg {{ store }}.segments) returns void
language plpgsql as {% filter body %}
declare
  empty_documents constant int := case when {{ m.each(fields, "seg.lengths_@[1]", " + ") }} = 0 then coalesce(seg.starts[2], seg.size) else 0 end;
  highest int[] := array_fill(0, array[empty_documents]) || array_fill(1, array[seg.size - empty_documents]);
  docs int[];
  {{ m.each(fields, "tf_@ int[];", "\n  ") }}
  doc int;
  place int;
begin
  for docs, {{ m.each(fields, "tf_@") }} in
    select p.repeated, {{ m.each(fields, "p.tf_@ || '{}'") }} from {{ store }}.postings p where p.segment = seg.id and p.repeated is not null
  loop
    place := 0;
    foreach doc in array docs loop
      place := place + 1;
      highest[doc + 1] := greatest(highest[doc + 1], {{ m.each(fields, "tf_@[place]", " + ") }});
    end loop;
  end loop;

  insert into {{ store }}.max_tfs
  select seg.id, h.doc / {{ max_tf_block }}, array_agg(h.tf order by h.doc)
  from (select generate_series(0, seg.size - 1) as doc, unnest(highest) as tf) h
  group by 2;
end
{% endfilter %};
