{% import "index/macros.sql" as m with context %}
{% import "index/write/macros.sql" as w with context %}
{# Adds `changes`, which has rows (term, df, cf), to the counts of `new_segment`. #}
{% macro correct_counts(changes) -%}
with corrected as (
  insert into {{ store }}.postings as p (segment, term, df, cf)
  select new_segment, c.term, sum(c.df), sum(c.cf)
  from (
    {{ changes | indent(4) }}
  ) c
  group by c.term
  having sum(c.df) <> 0 or sum(c.cf) <> 0
  on conflict (segment, term) do update set df = p.df + excluded.df, cf = p.cf + excluded.cf
  returning 1
)
update {{ store }}.segments s
set volume = s.volume + c.terms, has_corrections = c.terms > 0
from (select count(*) as terms from corrected) c
where s.id = new_segment
{%- endmacro %}
-- Turning pending entries into segments, and small segments into larger ones. The caller holds the merger's lock.

create function {{ store }}.remove_documents(new_segment int, ids bigint[]) returns void
language plpgsql as {% filter body %}
begin
  {{ correct_counts("select t.term, -1 as df, -count(*) as cf\nfrom (select d.id, unnest(sqlir.tokens(d.terms)) as term from " ~ store ~ ".documents d where d.id = any (ids)) t\ngroup by t.id, t.term") | indent(2) }};

  with removed as (delete from {{ store }}.documents d where d.id = any (ids) returning d.id, {{ m.each(fields, "d.length_@") }}, d.bytes),
  losses as (
    select {{ m.segment_of("r.id") }} as segment, array_agg({{ m.doc_of("r.id") }}) as docs, sum(r.bytes) as bytes,
      sum({{ m.volume("r") }}) as volume, {{ m.each(fields, "sum(r.length_@) as tokens_@") }}
    from removed r
    group by 1
  )
  update {{ store }}.segments s
  set live = sqlir.without(s.live, l.docs, s.size), documents = s.documents - cardinality(l.docs),
    bytes = s.bytes - l.bytes, volume = s.volume - l.volume, {{ m.each(fields, "tokens_@ = s.tokens_@ - l.tokens_@") }}
  from losses l
  where s.id = l.segment;
end
{% endfilter %};

-- The dfs of many terms. From PostgreSQL 17 on, one scan finds them all by moving along the index. Before that, the
-- planner may answer the same query by comparing every term of the segments with each of ours.
create function {{ store }}.look_up_terms(segments int[], terms text[]) returns table (segment int, term text, df int)
language sql stable as {% filter body %}
{% set has_array_scans = "current_setting('server_version_num')::int >= 170000" %}
  select p.segment, p.term, p.df from {{ store }}.postings p
  where {{ has_array_scans }} and p.segment = any (segments) and p.term = any (terms)
  union all
  select p.* from (select unnest(terms) as term) t,
  lateral (select p.segment, p.term, p.df from {{ store }}.postings p where p.segment = any (segments) and p.term = t.term offset 0) p
  where not {{ has_array_scans }}
{% endfilter %};

-- What a new segment's counts do to the number of distinct terms, and to the idfs under the floors of norms.
create function {{ store }}.count_terms(the_scope {{ scope.type }}, new_segment int, others int[]) returns void
language plpgsql as {% filter body %}
declare
  reference constant {{ store }}.reference := (select b from {{ store }}.reference b where {{ m.in_scope("b", "the_scope") }});
  most constant float8 := greatest(1, reference.most_documents, (select sum(s.documents) from {{ store }}.segments s where {{ m.in_scope("s", "the_scope") }}));
  terms constant text[] := array(select p.term from {{ store }}.postings p where p.segment = new_segment order by p.term);
  gained int;
  lowest_ratio float8;
begin
  with counts as (
    select p.term, min(p.df) filter (where p.segment = new_segment) as added,
      coalesce(sum(p.df) filter (where p.segment <> new_segment), 0) as earlier, min(p.df) filter (where p.segment = reference.segment) as reference_df
    from {{ store }}.look_up_terms(others || new_segment, terms) p
    group by p.term
  )
  select coalesce(sum((c.earlier + c.added > 0)::int - (c.earlier > 0)::int), 0),
    min(ln(most / greatest(c.earlier + c.added, 1)) / {{ m.reference_idf(stored, "c.term", "c.reference_df") | indent(4) }}) filter (where c.added > 0)
  into gained, lowest_ratio
  from counts c;
  update {{ store }}.segments s set new_terms = gained where s.id = new_segment;
  update {{ store }}.reference b set most_documents = most, ratio = least(b.ratio, lowest_ratio) where b.segment = reference.segment;
end
{% endfilter %};

-- Makes segments of the scope's pending entries, up to a volume of `budget`.
create function {{ store }}.flush(the_scope {{ scope.type }}, budget bigint) returns void
language plpgsql as {% filter body %}
declare
  entries bigint[];
  has_deletions boolean;
  is_cut boolean;
  added bigint[];
  removed bigint[];
  unmatched bigint[];
  new_segment int;
  others int[];
begin
  loop
    -- The ids pin what this round works on, since each statement may see more.
    select array_agg(p.id) filter (where p.fits), bool_or(p.sign < 0), not bool_and(p.fits)
    into entries, has_deletions, is_cut
    from (
      select p.id, p.sign, sum({{ m.volume("p") }}) over (order by p.id) - {{ m.volume("p") }} < least(budget, {{ max_segment_volume }}) as fits
      from {{ store }}.pending p
      where {{ m.above_floor("p", "the_scope") | indent(6) }}
    ) p;
{% set chosen = "(select * from " ~ store ~ ".pending p where " ~ m.in_scope("p", "the_scope") ~ " and p.id = any (%s))" %}
    added := entries;
    removed := null;
    if has_deletions then
      select array_agg(r.id) filter (where r.fate = 'added'), array_agg(r.id) filter (where r.fate = 'removed'),
        array_agg(r.id) filter (where r.fate = 'unmatched')
      into added, removed, unmatched
      from (
        {{ m.resolve(chosen | replace("any (%s)", "any (entries)"), stored) | indent(8) }}
      ) r;
      entries := array(select unnest(entries) except select unnest(unmatched));
    end if;
    exit when coalesce(cardinality(entries), 0) = 0;

    others := array(select s.id from {{ store }}.segments s where {{ m.in_scope("s", "the_scope") }} order by s.size desc);
    new_segment := {{ w.next_segment() }};
    {{ w.number_documents(chosen | replace("any (%s)", "any (added)")) | indent(4) }};
    perform {{ store }}.write_segment(new_segment, the_scope);
    if removed is not null then
      perform {{ store }}.remove_documents(new_segment, removed);
    end if;
    {{ w.write_words("select " ~ w.words_of("e", "e.sign") ~ " from " ~ chosen | replace("any (%s)", "any (entries)") ~ " e") | indent(4) }};
    delete from {{ store }}.pending p where {{ m.in_scope("p", "the_scope") }} and p.id = any (entries);

    perform {{ store }}.count_terms(the_scope, new_segment, others);

    budget := budget - {{ max_segment_volume }};
    exit when not is_cut or budget <= 0;
  end loop;
end
{% endfilter %};

create function {{ store }}.merge(the_scope {{ scope.type }}, merged int[]) returns void
language plpgsql as {% filter body %}
declare
  new_segment constant int := {{ w.next_segment() }};
  old_segment int;
begin
  {{ w.number_documents("(select d.* from unnest(merged) s (id), lateral (select * from " ~ store ~ ".documents d where " ~ m.in_segment("d", "s.id") ~ " offset 0) d)") | indent(2) }};
  perform {{ store }}.write_segment(new_segment, the_scope);

  -- The counts of all segments must keep their sum, though deleted documents and their corrections may lie apart.
  if exists (select from {{ store }}.segments s where s.id = any (merged) and (s.live is not null or s.has_corrections)) then
    {{ correct_counts("select o.term, o.df, o.cf from " ~ store ~ ".postings o where o.segment = any (merged)\nunion all\nselect n.term, -n.df, -n.cf from " ~ store ~ ".postings n where n.segment = new_segment") | indent(4) }};
  end if;
  {{ w.write_words("select unnest(string_to_array(b.words, ' ')) as word, unnest(string_to_array(b.terms, ' ')) as term, unnest(b.counts) as count\n    from " ~ store ~ ".words b where b.segment = any (merged)") | indent(2) }};

  foreach old_segment in array merged loop
    delete from {{ store }}.documents d where {{ m.in_segment("d", "old_segment") }};
  end loop;
{% for table in segment_tables %}
  delete from {{ store }}.{{ table }} t where t.segment = any (merged);
{% endfor %}
  with gone as (delete from {{ store }}.segments s where s.id = any (merged) returning s.new_terms, s.floor)
  update {{ store }}.segments s set (new_terms, floor) = (select sum(gone.new_terms), max(gone.floor) from gone) where s.id = new_segment;
end
{% endfilter %};

-- What a writer does when entries have piled up. It never waits, and never fails for another's sake.
create function {{ store }}.merge_inline(scopes {{ scope.type }}[], written bigint) returns void
language plpgsql
{{ w.bulk_settings() }} set lock_timeout = '100ms'
as {% filter body %}
declare
  timeout_ms constant bigint := extract(epoch from current_setting('statement_timeout')::interval) * 1000;
  -- A large statement can afford a large merge. One that outran statement_timeout would fail every later writer too.
  budget constant bigint := greatest(2 * written, least(greatest({{ inline_merge_volume }}, 32 * written), nullif(timeout_ms, 0) * 50));
  the_scope {{ scope.type }};
  merged int[];
begin
  -- Under SERIALIZABLE, reading the index would abort writers of unrelated rows.
  if current_setting('transaction_isolation') = 'serializable' then
    return;
  end if;
  foreach the_scope in array scopes loop
    continue when not (
      select count(*) >= {{ flush_entries }} or coalesce(sum(oldest.volume), 0) >= {{ flush_volume }}
      from (
        select {{ m.volume("p") }} as volume from {{ store }}.pending p
        where {{ m.above_floor("p", "the_scope") | indent(8) }}
        limit {{ flush_entries }}
      ) oldest);
    begin
      -- The update makes a REPEATABLE READ merger fail here if another has merged since its snapshot.
      update {{ store }}.merger set merges = merges + 1
      where id = (select free.id from {{ store }}.merger free where free.id for update skip locked);
      exit when not found;
      perform {{ store }}.flush(the_scope, budget);
      perform {{ store }}.raise_floor(the_scope);
      loop
        -- The smallest level that is full, else a segment that is mostly deleted.
        with leveled as (
          select s.id, s.volume, s.documents < s.size / 2 as is_hollow,
            floor(ln(greatest(s.volume / {{ flush_volume // 4 }}::float8, 1)) / ln({{ merge_fan_in }}::float8)) as level
          from {{ store }}.segments s
          where {{ m.in_scope("s", "the_scope") }}
        ),
        affordable as (
          select l.*, count(*) over (partition by l.level) as peers,
            sum(l.volume) over (partition by l.level order by l.volume, l.id) <= least(budget, {{ max_segment_volume }}) as fits
          from leveled l
        )
        select array_agg(a.id) into merged
        from affordable a
        where a.fits and (a.peers >= {{ merge_fan_in }} or a.is_hollow)
        group by a.level
        having count(*) > 1 or bool_or(a.is_hollow)
        order by a.level
        limit 1;
        exit when not found;
        perform {{ store }}.merge(the_scope, merged);
      end loop;
      perform {{ store }}.floor_norms(the_scope, budget);
    exception when serialization_failure or lock_not_available or deadlock_detected then
      exit;
    end;
  end loop;
end
{% endfilter %};

-- Waits for the merger's lock. The source is locked first, as by TRUNCATE, so that the two cannot deadlock.
create function {{ store }}.become_merger() returns void
language plpgsql as {% filter body %}
begin
  perform from {{ store }}.source_versions where false;
  update {{ store }}.merger set merges = merges + 1 where id;
end
{% endfilter %};

create or replace function {{ ix }}.optimize() returns void
language plpgsql
{{ w.bulk_settings() }}
as {% filter body %}
declare
  the_scope {{ scope.type }};
  merged int[];
begin
  perform {{ store }}.settle_relations(null);
  perform {{ ix }}._verify();
  perform {{ store }}.become_merger();
  for the_scope in select p.scope from {{ store }}.pending p union select s.scope from {{ store }}.segments s loop
    perform {{ store }}.flush(the_scope, {{ 2 ** 62 }});
    loop
      -- The smallest segments that fit into one, else one that has deleted documents.
      select array_agg(s.id) filter (where s.fits) into merged
      from (
        select s.id, sum(s.volume) over (order by s.volume, s.id) <= {{ max_segment_volume }} as fits
        from {{ store }}.segments s
        where {{ m.in_scope("s", "the_scope") }}
      ) s;
      if coalesce(cardinality(merged), 0) < 2 then
        merged := array(
          select s.id from {{ store }}.segments s where {{ m.in_scope("s", "the_scope") }} and s.live is not null limit 1);
      end if;
      exit when merged = '{}';
      perform {{ store }}.merge(the_scope, merged);
    end loop;
    perform {{ store }}.floor_norms(the_scope, null);
  end loop;
end
{% endfilter %};
{{ m.describe("function", "optimize", "merges pending writes and segments, beside writers and searches") }}
