-- A mark with a `link` stands for the rows that reach a row of that related table: see related/marks.sql.
alter table {{ store }}.marks add link smallint;
{% for link in index.links %}
{% set number = loop.index %}
{% for column in link.join.columns %}
select sqlir.copy_column({{ link.join.source | literal }}, {{ column | literal }}, {{ (store ~ ".marks") | literal }}, 'link_{{ number }}_{{ loop.index }}');
{% endfor %}
{% endfor %}
create index on {{ store }}.marks (link) where link is not null;

-- See sqlir.links_fingerprint.
alter table {{ store }}.guard add link_triggers tid[];

-- A row's old text cannot be read again when it is deleted, since related rows may have changed too.
alter table {{ store }}.forward add words text collate "C";
