insert into {{ name | ident }}._declared (kind, name)
values ('index', {{ name | literal }}){% for model in models %}, ('model', {{ model.name | literal }}){% endfor %};
