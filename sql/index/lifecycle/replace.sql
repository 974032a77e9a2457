{# The steps that make an existing index what `index` says, of which this gives one: see runtime/lifecycle/steps.sql. #}
{% set target %}
row(
  {{ index.name | literal }}, {{ store_name | literal }}, {{ version | literal }},
  {{ present.source | literal }}, array[{{ present.columns | map("literal") | join(", ") }}],
  array[{{ public_names | map("literal") | join(", ") }}], sqlir.path_for({{ index.name | literal }})
)::sqlir.target
{%- endset %}
{% if step == "build" %}
-- Step 1 of 4: if the index's tables must be filled anew, a replacement is built beside it.
select sqlir.build_replacement({{ target }}, {{ replacement_store | literal }}, {{ empty_replacement | body }});
{% elif step == "prepare" %}
-- Step 2 of 4: the replacement catches up with the table.
select sqlir.prepare_swap({{ target }});
{% elif step == "swap" %}
-- Step 3 of 4: the swap, for which writers and searches wait.
select sqlir.swap({{ target }}, {{ key_types | body }}, {% filter body %}
select sqlir.check_intact('?');
{{ parts }}
select sqlir.check_compiled({{ index.name | literal }});
select sqlir.settle_signatures({{ index.name | literal }});
{{ privileges }}
select {{ store }}.watch(true);
{% endfilter %});
{% else %}
-- Step 4 of 4: what is no longer used goes.
select sqlir.tidy({{ index.name | literal }}, {% filter body %}
{{ privileges }}
-- After a restore or a major upgrade of the server, searches compare the index with its table until this notes the outcome.
select {{ store }}.settle_relations(null)
where not {{ store }}.is_settled() and not exists (select from {{ store }}.state s where not s.is_ready);
{% endfilter %});
{% endif %}
