"""Reports on an index. Each runs the SQL function of its name, and takes that function's parameters."""

from sqlir.reports.functions import bands, keywords, passages
from sqlir.reports.splitting import create_sentence_table, sentences

__all__ = ["bands", "create_sentence_table", "keywords", "passages", "sentences"]
