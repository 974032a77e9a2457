-- The triggers' lock comes first, so that no write falls between the build and them.
select {{ store }}.watch();
select sqlir.check_snapshot((select source from {{ store }}.source_table));
select {{ store }}.build();
select {{ store }}.settle_relations(0, true);
select {{ store }}.finish();
