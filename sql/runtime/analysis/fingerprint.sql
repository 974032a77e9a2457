-- Changes when an analyzer gives other terms than it did: after a server upgrade, or ALTER TEXT SEARCH DICTIONARY.
--
-- It hashes the terms of probe words: for each language a few stop words and inflections, then words that Snowball
-- is known to have changed (PostgreSQL 18: English, German, Greek, Italian, Romanian, Swedish). Normalisation needs
-- no probe, since sqlir.normalize_unicode gives the same result on every server.
create or replace function sqlir.analyzer_fingerprint(analyzer text) returns text
language plpgsql stable parallel safe as $$
declare
  probes text := case analyzer collate "C"
    when 'arabic' then 'في المكتبات والكتاب يكتبون بالمدرسة'
    when 'armenian' then 'և գրքերը քաղաքներում աշխատանքի'
    when 'basque' then 'eta etxeetan liburuak mendiko'
    when 'catalan' then 'els llibres nacionalitats parlaven'
    when 'danish' then 'og ikke bøgerne kærligheden undersøgelser'
    when 'dutch' then 'het niet boeken mogelijkheden lichamelijke gelopen huisjes'
    when 'english' then
      'the not should now running ponies generously nationalization skies news '
      'added erring pasted universal lateral emergency organic evening geologist'
    when 'estonian' then 'ja raamatutega linnades kirjutasime'
    when 'finnish' then 'ja ei taloissamme kirjoja kaupungeista'
    when 'french' then 'les pas chevaux nationalités heureusement finissaient bijoux mauvais'
    when 'german' then 'und für häuser möglichkeiten stiefeln erzeugerin schueler system'
    when 'greek' then 'και βιβλία ανθρώπων γράφουμε ίσα'
    when 'hindi' then 'और किताबें लड़कियों करता'
    when 'hungarian' then 'és nem házakban könyveket városokból'
    when 'indonesian' then 'dan bukunya pembelajaran menuliskan'
    when 'irish' then 'agus leabhair bhfuinneog eolaíochta'
    when 'italian' then 'gli non libri nazionalità parlavano divano'
    when 'lithuanian' then 'ir knygomis miestuose rašėme'
    when 'nepali' then 'र छ किताबहरू घरमा गरेको'
    when 'norwegian' then 'og ikke bøkene kjærligheten havers'
    when 'portuguese' then 'os não livros informações falávamos'
    when 'romanian' then 'și cărțile eternității pândește revoluţiile'
    when 'russian' then 'и не книгами возможности читающий ёлки'
    when 'serbian' then 'и књигама gradovima pisali'
    when 'spanish' then 'los no libros informaciones hablábamos informacion'
    when 'swedish' then 'och inte böckerna möjligheter nervöst förtröstande'
    when 'tamil' then 'மற்றும் புத்தகங்கள் வீட்டில் படித்தான்'
    when 'turkish' then 've için kitaplarımızdan evlerde soyadı'
    when 'yiddish' then 'און ביכער געשריבן קינדערלעך'
    else ''
  end;
  options text := (select dictinitoption from pg_catalog.pg_ts_dict where oid = sqlir.stemmer(analyzer));
  terms text[] := sqlir.query_terms(probes || ' C++ XR-9 O''Neill 3.14 snake_case', analyzer);
begin
  return left(encode(sha256(convert_to(concat_ws(' ', options, array_to_string(terms, ' ')), 'UTF8')), 'hex'), 16);
end
$$;
