select sqlir.drop_private_functions({{ index.name | literal }}, array[{{ kept | map("literal") | join(", ") }}]);

{{ functions }}
{{ privileges }}
update {{ store }}.state set functions = {{ checksum | literal }}, definition = {{ index.to_json() | literal }} where true;
