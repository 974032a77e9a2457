{% import "index/macros.sql" as m with context %}
{% import "index/rank/macros.sql" as r with context %}
{% set rankings = ["first", "second", "third", "fourth"] %}
-- Reciprocal rank fusion (Cormack, Clarke and Buettcher, 2009). It reads no table: a ranking is any list of keys.
create or replace function {{ ix }}.fuse(
  first {{ key_type }}[], second {{ key_type }}[], {{ m.each(rankings[2:], "@ " ~ key_type ~ "[] default null") }},
  top bigint default null, k float8 default 60, weights float8[] default null
) returns setof {{ ix }}.hit {{ m.few_rows() }}
language plpgsql stable as {% filter body %}
#variable_conflict use_variable
declare
  given constant int := case when fourth is not null then 4 when third is not null then 3 else 2 end;
  factors constant float8[] := case when weights is null then '{1,1,1,1}' else array(select unnest(weights)) end;
begin
  {{ r.check_top() | indent(2) }}
  if (k between 0 and 1e9) is not true then
    perform sqlir.refuse_parameter('k', k::text, 'a number from 0 to 1000000000');
  elsif (cardinality(factors) between given and {{ rankings | length }} and 0 <= all (factors) and 1e9 >= all (factors)) is not true then
    perform sqlir.refuse_parameter('weights', weights::text, 'a number from 0 to 1000000000 for each ranking');
  end if;
  return query
  with listed as (
{% for ranking in rankings %}
    select {{ loop.index }} as ranking, unnest({{ ranking }}) as key, generate_series(1, cardinality({{ ranking }})) as rank
{{ "    union all\n" if not loop.last else "" }}{% endfor %}
  ),
  -- A key that a ranking has twice counts where it is first.
  ranked as (
    select {% for name, key in keys.items() %}{{ "(_l.key)." ~ key_names[name] if composite_key else "_l.key" }}::{{ key.declaration }} as {{ name }}, {% endfor %}

      factors[_l.ranking] / (k + min(_l.rank)) as share
    from listed _l
    where _l.key is not null
    group by {% for name in keys %}{{ loop.index }}, {% endfor %}_l.ranking
  )
  select {{ m.each(keys, "_r.@") }}, sum(_r.share order by _r.share)
  from ranked _r
  group by {{ m.each(keys, "_r.@") }}
  order by {{ keys | length + 1 }} desc, {{ m.each(keys, "_r.@") }}
  limit top;
end
{% endfilter %};
{{ m.describe("function", "fuse", "one ranking from several lists of keys, by reciprocal rank") }}
