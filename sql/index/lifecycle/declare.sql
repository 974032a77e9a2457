insert into {{ store_of(name) }}.declared (kind, name)
values ('index', {{ name | literal }}){% for model in models %}, ('model', {{ model.name | literal }}){% endfor %};
