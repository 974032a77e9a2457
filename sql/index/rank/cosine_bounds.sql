{% include "index/rank/cosine.sql" %}
