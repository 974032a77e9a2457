-- The text that a browser shows of some HTML.
--
-- Any input has one. As in a browser, a tag, comment or script that is never closed runs to the end; that also keeps
-- each regular expression from reading the same text twice.
{% set unseen = ["script", "style", "template"] %}
{% set blocks = """
  address article aside blockquote body br button caption center dd details dialog div dl dt fieldset figcaption figure
  footer form h[1-6] head header hr iframe img input legend li main menu nav ol optgroup option p pre section select summary
  table tbody td textarea tfoot th thead title tr ul""".split() %}

-- What a reference such as &eacute; or &#233; stands for; itself if nothing.
create or replace function sqlir.decode_reference(reference text) returns text
language plpgsql immutable strict parallel safe as $$
declare
  digits constant text := ltrim(rtrim(reference, ';'), '&#xX0');
  code bigint;
begin
  if not starts_with(reference, '&#') then
    return coalesce(sqlir.html_entities() ->> substr(reference, 2), reference);
  elsif length(digits) between 1 and 7 then
    code := case when substr(reference, 3, 1) in ('x', 'X') then ('x' || lpad(digits, 8, '0'))::bit(32)::bigint else digits::bigint end;
  end if;
  return case
    when code is null or code > {{ 0x10FFFF }} or code between {{ 0xD800 }} and {{ 0xDFFF }} then E'\ufffd'
    when code < 32 then ' '
    else coalesce(sqlir.html_entities() ->> code::text, chr(code::int))
  end;
end
$$;

create or replace function sqlir.visible_text(html text) returns text
language plpgsql immutable strict parallel safe as $$
declare
  result text collate "C" := html;
begin
  if strpos(result, sqlir.value_separator()) > 0 then
    return array_to_string(
      array(select sqlir.visible_text(unnest(string_to_array(result, sqlir.value_separator())))), sqlir.value_separator());
  end if;
  result := regexp_replace(result, '[[:cntrl:]]+', ' ', 'g');

  if strpos(result, '<') > 0 then
    -- No control character is left, so one can mark where each kind of unseen text ends.
    result := replace(result, '-->', E'-->\u0001');
{% for name in unseen %}
    result := regexp_replace(result, E'</{{ name }}\\M', E'\u000{{ loop.index + 1 }}\\&', 'gi');
{% endfor %}
    -- Blocks part words, which other tags do not: <b>W</b>ord is one.
    result := regexp_replace(result, '</?(?:{{ blocks | join("|") }})[ />]', E' \\&', 'gi');
    result := regexp_replace(
      result,
      E'<!--[^\u0001]*|<(?:[!?]|/[^a-z])[^>]*>?'
{% for name in unseen %}
      '|<{{ name }}[ />][^\u000{{ loop.index + 1 }}]*'
{% endfor %}
      -- A value in quotes may hold a >.
      '|</?[a-z](?:[^>=]|=[ =]*(?:"[^"]*"|''[^'']*''|[^>"'' =]))*(?:[ =]*>|(?:=[ =]*(?:"[^"]*|''[^'']*)?)?$)',
      '', 'gi');
    result := regexp_replace(result, '[[:cntrl:]]', '', 'g');
  end if;

  if strpos(result, '&') > 0 then
    select string_agg(case when p.number % 2 = 0 then sqlir.decode_reference(p.piece) else p.piece end, '' order by p.number) into result
    from string_to_table(
      regexp_replace(result, '&(?:#[0-9]+|#[xX][0-9a-fA-F]+|[a-zA-Z][a-zA-Z0-9]*);?', E'\u0001\\&\u0001', 'g'), E'\u0001'
    ) with ordinality p (piece, number);
  end if;
  return btrim(regexp_replace(result, '  +', ' ', 'g'));
end
$$;
