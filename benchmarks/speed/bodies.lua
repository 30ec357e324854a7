-- For wrk: posts the files of a folder, named 0, 1, 2 …, in turn. With no folder, it GETs.
local requests, turn = {}, 0

function init(arguments)
  while arguments[1] do
    local file = io.open(arguments[1] .. "/" .. #requests, "rb")
    if not file then return end
    wrk.headers["Content-Type"] = arguments[2]
    requests[#requests + 1] = wrk.format("POST", nil, nil, file:read("*a"))
    file:close()
  end
  requests[1] = wrk.format()
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary, latency)
  local errors = summary.errors
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout)
end
