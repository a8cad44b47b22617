-- A wrk script that posts the lines of a file in a loop, replacing each `%s` with a new id.
--
--   wrk -s post.lua URL -- FILE ID_PREFIX
local bodies = {}
local id_prefix = ""
local posted = 0
wrk.method = "POST"

function init(arguments)
  for line in io.lines(arguments[1]) do table.insert(bodies, line) end
  id_prefix = arguments[2] .. "-"
end

function request()
  posted = posted + 1
  local id = id_prefix .. posted
  wrk.body = bodies[posted % #bodies + 1]:format(id, id)
  return wrk.format()
end

function done(summary, latency)
  local failures = 0
  for _, count in pairs(summary.errors) do failures = failures + count end
  print(summary.requests, failures, summary.duration, latency:percentile(99))
end
