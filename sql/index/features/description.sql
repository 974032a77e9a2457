{% import "index/format/filter_macros.sql" as f with context %}
{% import "index/format/word_macros.sql" as v with context %}
-- What a group, or the coordinator of shards, must know of an index.
create function {{ ix }}._member() returns sqlir.member
language plpgsql immutable as {% filter body %}
declare
  member sqlir.member;
begin
  member.index := {{ index.name | literal }};
  member.analyzer := {{ "null" if index.language_column else analyzer }};
  member.stop_words := coalesce({{ stop_words }}, '{}');
  member.segmenter := {{ index.segmenter | literal if index.segmenter else "null" }};
  member.fields := {{ v.field_names() }};
  member.filters := {{ f.names() }};
  member.filter_kinds := {{ f.kinds() }};
  member.has_scope := {{ "true" if index.scope else "false" }};
  member.shape := '{{ shape }}';
  return member;
end
{% endfilter %};
