{% import "index/macros.sql" as m with context %}
{% import "index/write/macros.sql" as w with context %}
{% set all_scopes %}
array(select p.scope from {{ store }}.pending p union select s.scope from {{ store }}.segments s)
{%- endset %}
-- Upkeep that an administrator asks for. write/upkeep.sql has its steps.

create or replace procedure {{ ix }}.maintain()
language plpgsql as {% filter body %}
begin
  loop
    commit;
    set transaction isolation level read committed;
    exit when not {{ store }}.maintain();
  end loop;
end
{% endfilter %};
{{ m.describe("procedure", "maintain", "does the upkeep that is due, in short transactions") }}

create or replace function {{ ix }}.optimize() returns void
language plpgsql
{{ w.bulk_settings() }}
as {% filter body %}
declare
  the_scope {{ store }}.pending.scope%type;
  merged int[];
begin
  perform {{ store }}.attend_to_source();
  perform {{ ix }}._verify();
  perform {{ store }}.stop_upkeep();
  while {{ store }}.catch_up_marks({{ largest_step }}) > 0 loop
  end loop;
  perform {{ store }}.work('{}', {{ 2 ** 62 }}, 'maintain');
  foreach the_scope in array {{ all_scopes }} loop
    -- Twice, since a deletion stays pending if its row comes in a later batch.
    perform {{ store }}.flush(the_scope, {{ 2 ** 62 }}, true) from generate_series(1, 2);
    loop
      perform {{ store }}.work('{}', {{ 2 ** 62 }}, 'maintain');
      -- Of one partition: its small segments, else the smallest that fit into one, else one that has deleted documents.
      select array_agg(s.id) into merged
      from (
        select s.id, s.partition, {{ m.is_small("s.id") }} as is_small, s.live is not null as has_deletions,
          sum(s.merge_cost) over (partition by s.partition, {{ m.is_small("s.id") }} order by s.merge_cost, s.id) <= {{ max_segment_cost }} as fits
        from {{ store }}.segments s
        where {{ m.in_scope("s", "the_scope") }} and s.job is null
      ) s
      group by s.partition, s.is_small, case when not s.fits then s.id end
      having s.is_small or count(*) > 1 or bool_or(s.has_deletions)
      order by s.is_small desc, count(*) desc
      limit 1;
      exit when not found or not {{ store }}.start_merge(merged, false);
    end loop;
    perform {{ store }}.cancel_counts(array_agg(s.id))
    from {{ store }}.segments s
    where {{ m.in_scope("s", "the_scope") }} and s.job is null and not {{ m.is_small("s.id") }}
    group by s.partition
    having count(*) > 1;
  end loop;
  -- Such a mark has the value of a scope whose rows are all gone.
  delete from {{ store }}.low_water w where not exists (select from {{ store }}.segments s where {{ m.in_scope("s", "w.scope") }});
  perform {{ store }}.survey(u.scope) from {{ store }}.unsurveyed_scopes(array(select distinct s.scope from {{ store }}.segments s), 0) u;
end
{% endfilter %};
{{ m.describe("function", "optimize", "merges pending writes and segments, beside writers and searches") }}
