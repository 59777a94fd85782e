create table if not exists users (id integer primary key, name text unique not null, password bytea not null);
create table if not exists orders (id integer primary key, user_id integer not null references users, item text not null);

insert into users
select n, 'Zoë "' || n || '" & co', sha256('open sesame') from generate_series(1, 50) n
on conflict do nothing;

insert into orders
select n, n % 50 + 1, 'lamp' from generate_series(1, 500) n
on conflict do nothing;
