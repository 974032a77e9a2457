-- The triggers' lock comes first, so that no write falls between the build and them.
select sqlir.run_as_owner({{ index.name | literal }}, {% filter body %}
select {{ store }}.watch();
select sqlir.check_snapshot((select source from {{ store }}.source_table));
select {{ store }}.build();
select {{ store }}.settle_relations(0, true);
select {{ store }}.finish();
{% endfilter %});
