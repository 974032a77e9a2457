{% include "index/format/reads.sql" %}
{% include "index/match/start.sql" %}
{% include "index/match/buffered.sql" %}
{% include "index/match/keys.sql" %}
{% include "index/match/restrict.sql" %}
{% include "index/rank/types.sql" %}
