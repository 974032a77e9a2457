-- The triggers' lock comes first, so that no write falls between the build and them.
select {{ ix }}._watch();
select sqlir.check_snapshot((select source from {{ ix }}._source_table));
select {{ ix }}._build();
select {{ ix }}._count_partitions();
select {{ ix }}._finish();
