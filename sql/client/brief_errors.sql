{% import "runtime/lifecycle/macros.sql" as catalog %}
{{ catalog.brief_errors() }}
