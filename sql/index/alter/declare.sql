insert into {{ name | ident }}._declared (kind, name, class)
values ('index', {{ name | literal }}, null)
{%- for model, class in models.items() %},
  ('model', {{ model | literal }}, {{ class | literal }})
{%- endfor %};
