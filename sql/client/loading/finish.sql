{% set table = plan.table | ident %}
alter table {{ table }} add primary key ({{ plan.key | ident }});
{% for (field, _), name in plan.segmented.items() %}
{% set text, words = field | ident, name | ident %}

-- The database cannot segment text, so it refuses a write that would leave the words behind.
create trigger sqlir_segmented_insert_{{ loop.index }} after insert on {{ table }} for each row
when ((new.{{ text }} is null) <> (new.{{ words }} is null))
execute function sqlir.refuse_stale_words({{ field | literal }}, {{ name | literal }});

create trigger sqlir_segmented_update_{{ loop.index }} after update on {{ table }} for each row
when ((new.{{ text }} is null) <> (new.{{ words }} is null)
      or new.{{ text }} <> old.{{ text }} and new.{{ words }} = old.{{ words }})
execute function sqlir.refuse_stale_words({{ field | literal }}, {{ name | literal }});
{% endfor %}

analyze {{ table }};
