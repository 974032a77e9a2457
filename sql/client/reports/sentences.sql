{% set names = names | map("ident") | list %}
{% if into %}
create table {{ into | ident }} as
{% endif %}
select row_number() over (order by t.number, s.number) as {{ names[0] }}, t.number as {{ names[1] }},
  s.number as {{ names[2] }}, s.sentence as {{ names[3] }}{% for name in others %}, t.other_{{ loop.index }} as {{ name | ident }}{% endfor %}

from (
  select row_number() over (order by {% for key in texts.keys %}t.{{ key.name | ident }}{{ ", " if not loop.last else "" }}{% endfor %}) as number,
    t.{{ texts.fields[0].name | ident }}::text as content{% for name in others %}, t.{{ name | ident }} as other_{{ loop.index }}{% endfor %}

  from {{ texts.source }} t
) t,
sqlir.sentences(t.content, {{ by_line | lower }}) s
order by 1;
{% if into %}
alter table {{ into | ident }} add primary key ({{ names[0] }});
analyze {{ into | ident }};
{% endif %}
