{% include "index/rank/prepare.sql" %}
