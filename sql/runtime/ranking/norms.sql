{% macro level(value) -%}
{{ norm_levels }} / ln(2::float8) * ln({{ value }})
{%- endmacro %}
{# The byte for a norm whose square is `squares`, rounded down. #}
{% macro bound_byte(squares) -%}
{% set positive %}greatest({{ squares }}, 1e-9::float8){% endset %}
case when d.max_tf_level <= 255 then
    least(greatest(floor({{ level(positive) }} / 2 - 1e-6::float8)::int - d.max_tf_level + {{ 2 * norm_levels }}, 0), 255) else 0 end
{%- endmacro %}
{# The lower bound that the byte in `column` of `f` stands for. #}
{% macro bound(column) -%}
(1 - 1e-9::float8) * 2 ^ ((f.max_tf + f.{{ column }}) / {{ norm_levels }}::float8 - 2)
{%- endmacro %}
-- Lower bounds of cosine norms as a segment stores them, a byte for each document. index/write/norms.sql sums them up.
--
-- With L = {{ norm_levels }}, a byte c of `max_tf` says that max tf <= 2^(c / L). A byte b of `tf` or `tfidf` says that
-- norm / 2^(c / L) >= 2^(b / L - 2), unless it is 0, which says nothing.

-- The squares of a document's tfs add up to its length and its `excess`, and those of its tf-idf weights to `squares`.
-- Each of the last two comes as two parts, of which the second may be null.
create or replace function sqlir.norm_bytes(
  max_tfs int[], lengths int[], excess float8[], more_excess float8[], squares float8[], more_squares float8[],
  out max_tf bytea, out tf bytea, out tfidf bytea
)
language plpgsql immutable as $$
begin
  select string_agg(set_byte(E'\\x00', 0, least(d.max_tf_level, 255)), ''),
    string_agg(set_byte(E'\\x00', 0, {{ bound_byte("d.tf_squares") | indent(2) }}), ''),
    string_agg(set_byte(E'\\x00', 0, {{ bound_byte("d.tfidf_squares") | indent(2) }}), '')
  into max_tf, tf, tfidf
  from (
    select d.length + (d.excess + coalesce(d.more_excess, 0)) as tf_squares, d.squares + coalesce(d.more_squares, 0) as tfidf_squares,
      ceil({{ level("greatest(d.max_tf, 1)::float8") }})::int as max_tf_level
    from (
      select unnest(max_tfs) as max_tf, unnest(lengths) as length, unnest(excess) as excess, unnest(more_excess) as more_excess,
        unnest(squares) as squares, unnest(more_squares) as more_squares
    ) d
    offset 0
  ) d;
end
$$;

-- The documents of a store for which a bound is too high, so that `tfidf` could skip them wrongly.
create or replace function sqlir.count_wrong_norm_bounds(store regnamespace) returns bigint
language plpgsql stable set enable_nestloop = off as $$
declare
  wrong bigint;
begin
  execute format(
    $query$
      with segments as (
        select s.id, s.size, b.segment as reference, b.most_documents, b.ratio
        from %1$s.segments s left join %1$s.reference b on s.id = any (b.surveyed)
      ),
      -- A deletion in another segment can leave a term no df among the surveyed ones. They then set no limit to its idf.
      idfs as (
        select s.reference, p.term, ln(greatest(max(s.most_documents), 1) / greatest(sum(p.counted_df), 1e-9::float8)) as idf
        from segments s, %1$s.lists_of(s.id) p
        where s.reference is not null
        group by s.reference, p.term
      ),
      norms as (
        select o.id, max(o.tf) as max_tf, sqrt(sum(o.tf * o.tf)) as tf, sqrt(sum(o.tf * o.tf * i.idf * i.idf)) as tfidf
        from (
          select s.reference, d.id, t.term, t.tf
          from segments s
          join %1$s.documents d on (d.id >> {{ doc_bits }})::int = s.id,
          sqlir.term_counts(d.terms) t
        ) o
        left join idfs i on i.reference = o.reference and i.term = o.term
        group by o.id
      ),
      -- substring fetches each list of bytes once.
      stored as (
        select s.id, s.size, s.ratio, substring(n.max_tf from 1) as max_tf, substring(n.tf from 1) as tf, substring(n.tfidf from 1) as tfidf,
          (s.size = all (array[length(n.max_tf), length(n.tf), length(n.tfidf)])) is true as is_whole
        from segments s join %1$s.norms n on n.segment = s.id
        offset 0
      ),
      bounds as materialized (
        select (s.id::bigint << {{ doc_bits }}) + doc as id, s.ratio, s.is_whole,
          case when s.is_whole then get_byte(s.max_tf, doc) end as max_tf,
          case when s.is_whole then get_byte(s.tf, doc) end as tf,
          case when s.is_whole then get_byte(s.tfidf, doc) end as tfidf
        from stored s, generate_series(0, s.size - 1) doc
      )
      select count(*)
      from bounds f join norms n on n.id = f.id
      where not f.is_whole
        or f.max_tf < 255 and n.max_tf > (1 + 1e-9::float8) * 2 ^ (f.max_tf / {{ norm_levels }}::float8)
        or f.tf > 0 and n.tf < {{ bound("tf") }}
        or f.tfidf > 0 and n.tfidf < f.ratio * {{ bound("tfidf") }}
    $query$,
    store)
  into wrong;
  return wrong;
end
$$;
