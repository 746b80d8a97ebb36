# Spends its time in a function of Elixir's, until its input ends.
defmodule My.Busy do
  def repeat(list), do: repeat(hd(square_all!(list)) && list)

  def square_all!(list), do: tl(Enum.map(list, fn item -> :erlang.phash2(item * item) end))
end

Process.register(spawn(fn -> My.Busy.repeat(Enum.to_list(1..50)) end), My.Worker)
IO.puts("")
IO.gets("")
