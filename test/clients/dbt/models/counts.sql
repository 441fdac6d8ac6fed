{{ config(materialized='materialized_view', indexes=[{'columns': ['item'], 'unique': true}]) }}
select item, count(*) as n from {{ ref('orders') }} group by item
