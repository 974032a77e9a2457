{% include "index/rank/hits.sql" %}
{% include "index/rank/maxscore.sql" %}
