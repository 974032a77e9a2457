{% import "index/macros.sql" as m with context %}
{% set analysis = analyzer ~ ", " ~ stop_words %}
-- The one table that users edit. Its indexes hold the analysed forms, so a dump holds only what was written.
-- Its rows and grants outlast a change of the index's definition.
do {% filter body %}
begin
  if to_regclass({{ (ix ~ ".synonyms") | literal }}) is not null then
    drop index {{ ix }}._synonyms_by_word, {{ ix }}._synonyms_by_synonym;
    return;
  end if;
  create table {{ ix }}.synonyms (
    word text not null,
    synonym text not null,
    both_ways boolean not null default true,
    primary key (word, synonym)
  );
  {{ m.describe("table", "synonyms", "a search for a word also finds its synonym, and with both_ways the reverse") }}
  perform sqlir.revoke_from_all({{ (ix ~ ".synonyms") | literal }});
end
{% endfilter %};
create index _synonyms_by_word on {{ ix }}.synonyms ((sqlir.synonym_key(word, {{ analysis }}) collate "C"));
create index _synonyms_by_synonym on {{ ix }}.synonyms ((sqlir.synonym_key(synonym, {{ analysis }}) collate "C")) where both_ways;
create or replace trigger check_words before insert or update on {{ ix }}.synonyms
for each row execute function sqlir.check_synonym({{ ([index.analyzer] + index.stop_words | list) | map("literal") | join(", ") }});

-- It needs the same privileges as the access views, but row-level security hides nothing: no row of the source shows here.
create view {{ ix }}._synonyms as
select s.* from (
  select sqlir.synonym_key(word, {{ analysis }}) collate "C" as key, synonym as alternative from {{ ix }}.synonyms
  union all
  select sqlir.synonym_key(synonym, {{ analysis }}) collate "C", word from {{ ix }}.synonyms where both_ways
) s
where not exists (select from {{ ix }}._source where false);
