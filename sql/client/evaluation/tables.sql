create table {{ topics | ident }} (
  topic text primary key,
  query text not null
);

create table {{ judgments | ident }} (
  topic text,
  document text,
  grade int not null,
  primary key (topic, document)
);
